"""Makes a workspace and its images, and checks the machine."""
