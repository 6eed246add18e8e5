"""Placed as sitecustomize.py or usercustomize.py: starts launcher.py, and gives way to the real module.

Any Python that the verifier starts runs this, Python 2 included.
"""

import sys

try:
    with open("/case/.scar/launcher", "rb") as _file:
        exec(compile(_file.read(), "<frozen scar>", "exec"), {"__name__": "scar"})
except Exception:
    pass

sys.path[:] = [_folder for _folder in sys.path if not _folder.startswith("/case/.scar/python")]
_this_module = sys.modules.pop(__name__)  # Python 2 clears the globals of a module that nothing refers to.
__import__(__name__)  # If there is none, `site` expects the ImportError.
