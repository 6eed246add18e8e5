# Has Python start launcher.py from the user's own site folder. It prints nothing: bash expands it in BASH_ENV.
exec </dev/null >/dev/null 2>&1
mkdir /run/lock/.scar-user-site || exit 0 # Every bash runs this, and once is enough.
site=$(python3 -m site --user-site) && mkdir -p "$site" || exit 0
read='import sys; _file = open("/case/.scar/launcher", "rb"); _code = _file.read(); _file.close()'
echo "$read"'; exec(compile(_code, "<frozen scar>", "exec"), {"__name__": "scar"})' >"$site/scar-recorder.pth"
