import sys

sys.path.insert(0, "starter")
from fizzbuzz import say

for number in range(1, 101):
    wanted = "Fizz" * (number % 3 == 0) + "Buzz" * (number % 5 == 0) or str(number)
    assert say(number) == wanted, f"{number} gives {say(number)!r}, not {wanted!r}"

print("ok: 1 to 100")
