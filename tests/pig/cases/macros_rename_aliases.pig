%default tag 'global'
DEFINE paired(rel, other) RETURNS out {
    l = FOREACH $rel GENERATE name, city;
    r = FOREACH $other GENERATE city, country;
    $out = JOIN l BY city, r BY city;
};
DEFINE outermost(rel, other, tag) RETURNS result {
    j = paired($rel, $other);
    g = GROUP j BY country;
    total = FOREACH (GROUP j ALL) GENERATE COUNT(j) AS n;
    $result = FOREACH g { names = DISTINCT j.name; GENERATE '$tag', group, COUNT(names), total.n; };
};
DEFINE tagged(rel) RETURNS out {
    %declare local '$tag!'
    $out = FOREACH $rel GENERATE name, '$local';
};
people = LOAD '$data/people.tsv' AS (name:chararray, age:int, city:chararray, score:double);
cities = LOAD '$data/cities.tsv' AS (city:chararray, country:chararray, size:long);
first = paired(people, cities);
second = paired(people, cities);
a = FOREACH first GENERATE macro_paired_l_0::name, macro_paired_r_0::city;
STORE a INTO '$out/a';
b = FOREACH second GENERATE macro_paired_l_1::name, macro_paired_r_1::country;
STORE b INTO '$out/b';
c = outermost(people, cities, 'own');
STORE c INTO '$out/c';
d = tagged(people);
STORE d INTO '$out/d';
