apiVersion: actions.summerwind.dev/v1alpha1
kind: RunnerDeployment
metadata: {name: ci}
spec: {replicas: 4, template: {spec: {repository: example/example}}}
