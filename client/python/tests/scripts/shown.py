"""What the programs of test_triton.py share."""

import json
import warnings


def show(*kernels, texts=False):
    """Prints a JSON line for each."""
    for kernel in kernels:
        launch = kernel.metadata._asdict()
        del launch["hash"]
        line = {
            "outcome": launch.pop("wavesmith", None),
            "launch": launch,
            "code": kernel.asm["hsaco"].hex(),
            "texts": {k: v for k, v in kernel.asm.items() if k != "hsaco"}
            if texts
            else {},
        }
        print(json.dumps(line, default=vars), flush=True)


warnings.filterwarnings("ignore", "TRITON_DEFAULT_FP_FUSION")
