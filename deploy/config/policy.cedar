// Nothing is permitted until a rule here says so.
