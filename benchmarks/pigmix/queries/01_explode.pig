-- Flatten a bag, and look keys up in maps.
views = LOAD '$data/page_views' AS (user:chararray, action:int, timespent:int, query_term:chararray,
    ip_addr:long, timestamp:long, revenue:double, page_info:map[], page_links:{(link:map[])});
links = FOREACH views GENERATE user, action, page_info, FLATTEN(page_links) AS link;
picked = FOREACH links GENERATE user, (action == 1 ? page_info#'a' : link#'b') AS tag;
result = FOREACH (GROUP picked BY user) GENERATE group, COUNT(picked.tag);
STORE result INTO '$out/result';
