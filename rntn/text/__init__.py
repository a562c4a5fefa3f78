"""Words: normal forms, tokenisers, vocabularies and corpora."""
