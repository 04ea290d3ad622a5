people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
by_city = GROUP people BY city;
counts = FOREACH by_city { adults = FILTER people BY age > 30; names = DISTINCT people.name; GENERATE group, COUNT(adults), SUM(adults.age), COUNT_STAR(names), adults.name, IsEmpty(adults); }
STORE counts INTO '$out/counts';
top = FOREACH by_city { ordered = ORDER people BY age DESC, name; best = LIMIT ordered 2; GENERATE group, FLATTEN(best.(name, age)); }
STORE top INTO '$out/top';
chained = FOREACH by_city { a = people.(name, age); b = FILTER a BY $1 IS NOT NULL; c = DISTINCT b; d = FOREACH c GENERATE age * 2 AS twice, FLATTEN(TOKENIZE(name)); GENERATE group, d, MAX(d.twice); }
STORE chained INTO '$out/chained';
named = FOREACH by_city { n = COUNT(people); n = n + 1; total = SUM(people.age); GENERATE group, n, (n > 2 ? total / n : 0L) AS mean; }
STORE named INTO '$out/named';
shadowed = FOREACH by_city { people = FILTER people BY score > 1; people = DISTINCT people; GENERATE group, people, $1 AS original; }
STORE shadowed INTO '$out/shadowed';
whole = FOREACH (GROUP people ALL) { cities = DISTINCT people.city; none = FILTER people BY age > 99; GENERATE COUNT(cities), COUNT(none), MIN(none.age), none; }
STORE whole INTO '$out/whole';
pairs = FOREACH (GROUP people BY (city, age)) { names = DISTINCT people.name; GENERATE FLATTEN(group), COUNT(names); }
STORE pairs INTO '$out/pairs';
filtered = FOREACH (FILTER by_city BY group != 'oslo') { young = FILTER people BY age < 35; GENERATE group, young.name; }
STORE filtered INTO '$out/filtered';
