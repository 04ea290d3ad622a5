-- Keys with no match.
views = LOAD '$data/page_views' AS (user:chararray, action:int, timespent:int, query_term:chararray,
    ip_addr:long, timestamp:long, revenue:double, page_info:map[], page_links:{(link:map[])});
users = LOAD '$data/users' AS (name:chararray, phone, address, city, state, zip:int);
viewers = FOREACH views GENERATE user;
names = FOREACH users GENERATE name;
both = COGROUP names BY name, viewers BY user;
result = FOREACH (FILTER both BY COUNT(names) == 0) GENERATE group;
STORE result INTO '$out/result';
