import sys

sys.path.insert(0, "starter")
import app

assert app.answer() == 42, "not 42"
