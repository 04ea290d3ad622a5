SET pig.exec.nocombiner true;
people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
known = FILTER people BY age IS NOT NULL AND score IS NOT NULL;
points = FOREACH known GENERATE city, (double)age AS x, score AS y, score * score AS z;
DEFINE Named COR('x', 'y');
cor = FOREACH (GROUP points ALL) GENERATE COR(points.x, points.y, points.z), Named(points.x, points.y);
STORE cor INTO '$out/cor';
cov = FOREACH (GROUP points BY city) GENERATE group, COV(points.x, points.y), COUNT(points), points.x;
STORE cov INTO '$out/cov';
