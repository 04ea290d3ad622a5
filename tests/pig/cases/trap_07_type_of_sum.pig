people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
large = FOREACH people GENERATE 2000000000 + age AS n, 0.1F AS f, (long)age AS l, score, name;
all_rows = GROUP large ALL;
sums = FOREACH all_rows GENERATE SUM(large.n), SUM(large.f), MAX(large.f), AVG(large.n);
STORE sums INTO '$out/sums';
by_name = FOREACH all_rows GENERATE IntSum(large.n), LongMax(large.l), DoubleAvg(large.score), FloatMin(large.f), StringMax(large.name), BagSize(large);
STORE by_name INTO '$out/by_name';
sizes = FOREACH large GENERATE StringSize(name), TupleSize((n, f)), ConstantSize(name), MapSize(['a', n]);
STORE sizes INTO '$out/sizes';
