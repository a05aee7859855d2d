"""The field → one closed, skinned, unwrapped mesh."""
