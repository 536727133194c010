echo '{"year": 2026, "born": 2030}' > input.json
