people = LOAD '$from';
people = FOREACH (GROUP people ALL) GENERATE COUNT_STAR(people);
STORE people INTO '$to';
