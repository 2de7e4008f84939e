"""The plan as values. Nothing here touches a file, a process or the network."""
