"""From what an agent did to redacted events in the right trajectory."""
