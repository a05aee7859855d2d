"""The page of `oahuman serve`. It needs the `web` extra."""
