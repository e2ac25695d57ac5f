"""Finding subjects by how they differ from the empty scene of a still camera or a plain floor.

Flow is blind to a subject that pauses and invents motion on blank floors. A background model
has neither fault.
"""
