times = LOAD '$data/zoned.txt' AS (t:datetime);
groups = FOREACH (GROUP times BY t) GENERATE ToMilliSeconds(group), COUNT_STAR(times);
STORE groups INTO '$out/groups';
nested = FOREACH (GROUP times BY t) { late = FILTER times BY GetYear(t) > 2020; one = LIMIT late 1; GENERATE ToMilliSeconds(group), COUNT(late), COUNT(one); };
STORE nested INTO '$out/nested';
