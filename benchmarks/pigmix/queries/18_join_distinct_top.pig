-- Not in PigMix: a join, then a nested DISTINCT and a nested top-k.
views = LOAD '$data/page_views' AS (user:chararray, action:int, timespent:int, query_term:chararray,
    ip_addr:long, timestamp:long, revenue:double, page_info:map[], page_links:{(link:map[])});
users = LOAD '$data/users' AS (name:chararray, phone, address, city, state, zip:int);
spent = FOREACH views GENERATE user, query_term, revenue;
places = FOREACH users GENERATE name, city;
joined = JOIN spent BY user, places BY name;
result = FOREACH (GROUP joined BY city) {
    terms = DISTINCT joined.query_term;
    ordered = ORDER joined BY revenue DESC, user;
    best = LIMIT ordered 3;
    GENERATE group, COUNT(terms), FLATTEN(best.(user, revenue));
}
STORE result INTO '$out/result';
