"""The commands under `jaxsurr field`."""
