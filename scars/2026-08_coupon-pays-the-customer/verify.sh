python3 -m pytest -q --tb=short -p no:cacheprovider
