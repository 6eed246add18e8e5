# Runs inside starter/, with hidden/ laid over it.
python3 -m pytest -q --tb=short -p no:cacheprovider test_address.py
