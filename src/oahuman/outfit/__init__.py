"""The outfit stage: what the person wears, where the photo shows it and where not."""
