"""Checks files of input for AWS Batch against botocore's model, and makes no call.

Prints the operation that each file is for.
"""

# botocore has no types, and need not be installed where mypy runs.
# mypy: disable-error-code="import-not-found, import-untyped"

import json
import sys
from pathlib import Path

from botocore.loaders import Loader
from botocore.model import ServiceModel
from botocore.validate import ParamValidator

# By the key that names the subject.
OPERATIONS = {
    "computeEnvironmentName": "CreateComputeEnvironment",
    "computeEnvironment": "UpdateComputeEnvironment",
    "jobQueueName": "CreateJobQueue",
    "jobQueue": "UpdateJobQueue",
}


def main(paths: list[str]) -> int:
    model = ServiceModel(Loader().load_service_model("batch", "service-2"))
    for path in paths:
        parameters = json.loads(Path(path).read_text())
        operation = next(name for key, name in OPERATIONS.items() if key in parameters)
        shape = model.operation_model(operation).input_shape
        report = ParamValidator().validate(parameters, shape)
        if report.has_errors():
            print(f"{path}: {report.generate_report()}", file=sys.stderr)
            return 1
        print(operation)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
