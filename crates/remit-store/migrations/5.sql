-- A long state is stored in two parts, so that a change to its start need not write the rest again.
-- The whole is `tasks.state` followed by the tail, if the task has one.
CREATE TABLE task_tails (
    task TEXT NOT NULL PRIMARY KEY,
    tail TEXT NOT NULL
);
