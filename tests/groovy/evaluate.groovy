// Evaluates a nextflow.config in real Groovy, attempt by attempt, against a stand-in for `task`.
// It runs the file, so give it only files that you trust.
//
//     groovy evaluate.groovy < cases.json
//
// Standard input is a JSON list of cases:
//
//     config     the path of a file, or a list of paths that are merged in order, as -c merges them
//     process    the process's full name
//     labels     its labels (optional)
//     executor   awsbatch, google-batch, azurebatch, k8s, slurm or local
//     outcomes   how successive attempts end: lost, oom, error or ok; on k8s, also vanished
//     lostStatus the exit status of a loss, in place of the executor's usual one (optional)
//
// Standard output is a JSON list with, for each case, `settings` (all outside `process`) and
// `attempts`. An attempt has `attempt`, `cpus`, `memory` in bytes, `queue`, `machineType`, `pod`
// and `action`: retry, terminate, finish, ignore, done, or requeue if errorStrategy is not asked.
// The list stops at the first attempt that nothing follows.

import groovy.json.JsonOutput
import groovy.json.JsonSlurper
import org.codehaus.groovy.ast.ClassCodeVisitorSupport
import org.codehaus.groovy.ast.ClassNode
import org.codehaus.groovy.ast.expr.ConstantExpression
import org.codehaus.groovy.ast.stmt.ExpressionStatement
import org.codehaus.groovy.classgen.GeneratorContext
import org.codehaus.groovy.control.CompilePhase
import org.codehaus.groovy.control.CompilerConfiguration
import org.codehaus.groovy.control.SourceUnit
import org.codehaus.groovy.control.customizers.CompilationCustomizer

class Size implements Comparable<Size> {
    static final List<String> UNITS = ['B', 'KB', 'MB', 'GB', 'TB', 'PB']
    long bytes

    static Size of(Number amount, String unit) {
        new Size(bytes: (amount * 1024L ** UNITS.indexOf(unit)) as long)
    }

    // A bare number must be whole, as it must for Nextflow.
    static Size of(value) {
        if (value == null || value instanceof Size) {
            return value
        }
        def parts = value.toString() =~ /^([0-9.]+?)[ .]?([KMGTP]?B)$/
        parts ? of(parts[0][1] as BigDecimal, parts[0][2]) : of(Long.parseLong("$value"), 'B')
    }

    Size multiply(Number factor) { new Size(bytes: (bytes * factor) as long) }

    int compareTo(Size other) { bytes <=> other.bytes }
}

// To Groovy, `withName: 'X' { }` is a label and a call of X. This makes it a call of `withName:X`.
class SelectorCalls extends CompilationCustomizer {
    SelectorCalls() { super(CompilePhase.CONVERSION) }

    void call(SourceUnit source, GeneratorContext context, ClassNode script) {
        new LabelVisitor(sourceUnit: source).visitClass(script)
    }
}

class LabelVisitor extends ClassCodeVisitorSupport {
    SourceUnit sourceUnit

    void visitExpressionStatement(ExpressionStatement statement) {
        def label = statement.statementLabels?.find { it in ['withName', 'withLabel'] }
        if (label) {
            def call = statement.expression
            call.method = new ConstantExpression(label + ':' + call.methodAsString)
        }
        super.visitExpressionStatement(statement)
    }
}

// What a block's assignments and inner blocks go to.
class Scope {
    private final ConfigObject values

    Scope(ConfigObject values) { this.values = values }

    def getProperty(String name) { this.@values.getProperty(name) }

    void setProperty(String name, value) { this.@values.put(name, value) }

    def invokeMethod(String name, arguments) {
        Closure body = arguments[0]
        body.delegate = new Scope(this.@values.getProperty(name))
        body.resolveStrategy = Closure.DELEGATE_ONLY
        body.call()
    }
}

// Has no other property, so that a closure that asks for one fails.
class StandInTask {
    int attempt = 1
    Integer exitStatus
    Integer maxRetries
    Size memory
    Map previousTrace
    Exception previousException
}

ConfigObject load(String path) {
    def compiler = new CompilerConfiguration().addCompilationCustomizers(new SelectorCalls())
    def text = new File(path).getText('UTF-8')
    def body = new GroovyShell(compiler).evaluate("return { ->\n${text}\n}")
    def root = new ConfigObject()
    new Scope(root).invokeMethod('file', [body])
    root.file
}

boolean selects(String pattern, List<String> names) {
    def isNegated = pattern.trim().startsWith('!')
    def regex = isNegated ? pattern.trim().substring(1).trim() : pattern.trim()
    names.any { it.matches(regex) } != isNegated
}

Map directivesOf(Map scope, String process, List<String> labels) {
    def directives = new LinkedHashMap(scope)
    def simpleName = process.split(':').last()
    def passes = [['withLabel:', labels], ['withName:', [simpleName]], ['withName:', [process]]]
    passes.each { prefix, names ->
        scope.each { key, own ->
            if (key.startsWith(prefix) && selects(key.substring(prefix.size()), names)) {
                directives.putAll(own)
            }
        }
    }
    directives
}

def resolve(directive, StandInTask task) {
    if (!(directive instanceof Closure)) {
        return directive
    }
    def closure = directive.rehydrate([task: task], null, null)
    closure.resolveStrategy = Closure.DELEGATE_ONLY
    closure.call()
}

int statusOf(String outcome, Map testCase) {
    def ofLoss = [awsbatch: Integer.MAX_VALUE, 'google-batch': 50001, k8s: 143, slurm: 143]
    def lost = testCase.lostStatus ?: ofLoss[testCase.executor]
    def status = [oom: 137, error: 1, lost: lost][outcome]
    assert status != null : "${testCase.executor} has no outcome ${outcome}"
    status
}

List<Map> attemptsOf(ConfigObject config, Map testCase) {
    def directives = directivesOf(config.process, testCase.process, testCase.labels ?: [''])
    // How many tries the service itself gives one attempt.
    def spotTries = [
        awsbatch: config.flatten()['aws.batch.maxSpotAttempts'] ?: 1,
        'google-batch': (config.flatten()['google.batch.maxSpotAttempts'] ?: 0) + 1,
        azurebatch: Integer.MAX_VALUE,
    ][testCase.executor] ?: 1
    def task = new StandInTask()
    def attempts = []
    def failures = 0
    def losses = 0
    def request = null
    for (String outcome : testCase.outcomes) {
        if (request == null) {
            def limits = resolve(directives.resourceLimits, task) ?: [:]
            task.memory = Size.of(resolve(directives.memory, task))
            task.memory = task.memory ? [task.memory, Size.of(limits.memory)].min() : null
            request = [
                attempt: task.attempt,
                cpus: [resolve(directives.cpus, task) ?: 1, limits.cpus].min(),
                memory: task.memory?.bytes,
            ]
            ['queue', 'machineType', 'pod'].each { request[it] = resolve(directives[it], task) }
        }
        if (outcome == 'ok') {
            return attempts << request + [action: 'done']
        }
        if (outcome == 'vanished' || (outcome == 'lost' && ++losses < spotTries)) {
            // Kubernetes' resubmissions are free, and yet they count toward maxRetries.
            failures += outcome == 'vanished' ? 1 : 0
            attempts << request + [action: 'requeue']
            continue
        }
        def isHostLost = outcome == 'lost' && testCase.executor == 'awsbatch'
        def cause = isHostLost ? new Exception('Host EC2 (instance i-0123) terminated.') : null
        task.exitStatus = statusOf(outcome, testCase)
        task.previousTrace = [exit: task.exitStatus, memory: request.memory]
        task.previousException = new Exception('Process failed', cause)
        task.maxRetries = resolve(directives.maxRetries, task) ?: 1
        def action = resolve(directives.errorStrategy, task) ?: 'terminate'
        if (++failures > task.maxRetries && action == 'retry') {
            action = 'terminate'
        }
        attempts << request + [action: action]
        if (action != 'retry') {
            break
        }
        task.attempt = failures + 1
        losses = 0
        request = null
    }
    attempts
}

Number.metaClass.propertyMissing = { String unit ->
    assert unit in Size.UNITS
    Size.of(delegate, unit)
}

// Compiling is slow, so a list of files is loaded once for all its cases.
def configs = [:].withDefault { paths ->
    paths.collect { load(it) }.inject { all, later -> all.merge(later) }
}
def results = new JsonSlurper().parse(System.in, 'UTF-8').collect { testCase ->
    def config = configs[[testCase.config].flatten()]
    def settings = config.findAll { key, value -> key != 'process' }
    [settings: settings, attempts: attemptsOf(config, testCase)]
}
println JsonOutput.toJson(results)
