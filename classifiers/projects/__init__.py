"""All that is known of particular libraries, as one TOML profile each."""
