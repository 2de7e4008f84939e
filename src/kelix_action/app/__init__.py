"""Use cases that join the plan, the loop and GitHub."""
