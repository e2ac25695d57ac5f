"""The `ltms` command."""
