githubConfigUrl: https://github.com/example
githubConfigSecret: {github_token: UNREAD-7f3a}
runnerScaleSetName: large
minRunners: 2
maxRunners: 6
template:
  spec:
    containers:
      - name: runner
        image: runner:1
        resources: {requests: {cpu: 8, memory: 16Gi}}
