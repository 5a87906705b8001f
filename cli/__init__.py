"""The commands behind `./lab`. They run programs and read JSON, and hold no CUDA logic."""
