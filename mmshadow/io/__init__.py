"""The only code that decodes a user's file. Nothing here imports torch."""
