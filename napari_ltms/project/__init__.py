"""The stored label volume, its objects, edits and history."""
