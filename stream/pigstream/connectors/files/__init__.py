"""Files: finding and opening them, reading them as tables or streams, and writing folders."""
