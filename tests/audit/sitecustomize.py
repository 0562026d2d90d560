"""With this folder on PYTHONPATH, each stage lists the files that Python opens for reading."""

import json
import os
import sys

if "shotflow.pipeline.stages" in sys.orig_argv:
    record = os.path.join(os.environ["SHOTFLOW_TEST_READS"], f"{os.getpid()}.jsonl")  # noqa: PTH118
    log = open(record, "a", buffering=1)  # noqa: PTH123, SIM115

    def note_read(event, arguments):
        if event == "open" and isinstance(arguments[0], str | os.PathLike):
            path, _, flags = arguments
            if flags & os.O_ACCMODE == os.O_RDONLY and "/site-packages/" not in os.fspath(path):
                print(json.dumps([sys.orig_argv, os.fspath(path)]), file=log)

    sys.addaudithook(note_read)
