"""The paper's Table II: small geometry networks, trained alike with and without each part."""
