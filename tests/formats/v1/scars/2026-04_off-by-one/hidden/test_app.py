import app

assert app.answer() == 42
print("ok")
