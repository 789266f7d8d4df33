//! Headless Chromium, driven through the DevTools protocol on a pipe, so that it opens no port.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

/// Chromium reads the protocol on descriptor 3 and writes it on 4.
/// It will not start as root with its sandbox.
const LAUNCH: &str = r#"
    [ "$(id -u)" = 0 ] && sandbox=--no-sandbox
    exec chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync $sandbox --user-data-dir="$1" --remote-debugging-pipe \
        3<&0 4>&1 </dev/null >/dev/null"#;

pub(super) struct Chromium {
    process: Child,
    messages: Receiver<Value>,
    events: Vec<Value>,
    session: Option<Value>,
    last_id: u64,
    _profile: TempDir,
}

impl Chromium {
    pub(super) fn start() -> Self {
        let profile = TempDir::new().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", LAUNCH, "sh"]).arg(profile.path()).env_remove("sandbox");
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (output, (sender, messages)) =
            (BufReader::new(process.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            output
                .split(0)
                .map_while(Result::ok)
                .try_for_each(|bytes| sender.send(serde_json::from_slice(&bytes).unwrap()))
        });
        let mut browser = Self {
            process,
            messages,
            events: Vec::new(),
            session: None,
            last_id: 0,
            _profile: profile,
        };
        let target =
            browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let mut attached =
            browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}));
        browser.session = Some(attached["sessionId"].take());
        for domain in ["Page", "Network", "Log", "Runtime"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call("Page.setLifecycleEventsEnabled", json!({"enabled": true}));
        browser
    }

    /// Loads a file in a window of this width, and returns every event up to the end of its
    /// loading.
    pub(super) fn open(&mut self, page: &Path, width: u32) -> Vec<Value> {
        let screen =
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen);
        self.events.clear();
        let loader = self
            .call("Page.navigate", json!({"url": format!("file://{}", page.display())}))["loaderId"]
            .take();
        while !self
            .events
            .iter()
            .any(|event| event["params"]["name"] == "load" && event["params"]["loaderId"] == loader)
        {
            let event = self.receive();
            self.events.push(event);
        }
        // One more round trip lets late messages arrive.
        self.evaluate("0");
        std::mem::take(&mut self.events)
    }

    pub(super) fn evaluate(&mut self, script: &str) -> Value {
        let mut answer =
            self.call("Runtime.evaluate", json!({"expression": script, "returnByValue": true}));
        assert!(answer["exceptionDetails"].is_null(), "{answer}");
        answer["result"]["value"].take()
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut request = json!({"id": self.last_id, "method": method, "params": params});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{request}\0")
            .expect("`chromium` must be on PATH");
        loop {
            let mut message = self.receive();
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    fn receive(&self) -> Value {
        self.messages
            .recv_timeout(Duration::from_secs(120))
            .expect("no answer: `chromium` must be on PATH")
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        // Chromium ends, with its helpers, when the pipe closes. If it does not, it is killed.
        drop(self.process.stdin.take());
        while self.messages.recv_timeout(Duration::from_secs(10)).is_ok() {}
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
