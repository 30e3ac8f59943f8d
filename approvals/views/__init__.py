"""The pages. They read through querysets and regions, and write through services."""
