"""The built-in judge: small language models on this machine's CPU."""

import os

# ONNX Runtime reports its use to Microsoft, unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
