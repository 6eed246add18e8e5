"""The original task: a case that asks for the change in which a mistake was made, and tells of no bug."""
