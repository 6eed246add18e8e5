python3 test_app.py
