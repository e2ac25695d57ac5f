"""The accuracy gate: every labelled set, scored on a half for tuning and a half for checking."""
