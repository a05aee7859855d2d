"""Dresses the mannequin: what is worn, how it is cut, and how it hangs in a pose."""
