mod races;
mod recorded;
