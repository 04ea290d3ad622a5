-- Keep every row of the large side.
views = LOAD '$data/page_views' AS (user:chararray, action:int, timespent:int, query_term:chararray,
    ip_addr:long, timestamp:long, revenue:double, page_info:map[], page_links:{(link:map[])});
power_users = LOAD '$data/power_users' AS (name:chararray, phone, address, city, state, zip:int);
spent = FOREACH views GENERATE user, revenue;
phones = FOREACH power_users GENERATE name, phone;
result = JOIN spent BY user LEFT OUTER, phones BY name;
STORE result INTO '$out/result';
