"""The stages in order, with what is asked of them and what they give."""
