-- List the titles of podcasts shorter than 40 minutes.
SELECT title FROM podcasts WHERE minutes < 40;

-- Name the hosts with at least 700 followers.
SELECT name FROM hosts WHERE followers >= 700;

-- Give the title and plays of podcasts on the topic sport.
SELECT title, plays FROM podcasts WHERE topic = 'sport';

-- Count the podcasts with over 450 plays.
SELECT COUNT(*) FROM podcasts WHERE plays > 450;

-- What is the largest number of followers of a host?
SELECT MAX(followers) FROM hosts;

-- Add up the plays of news podcasts.
SELECT SUM(plays) FROM podcasts WHERE topic = 'news';

-- Find the average followers of hosts in the morning slot.
SELECT AVG(followers) FROM hosts WHERE slot = 'morning';

-- What are the distinct podcast topics?
SELECT DISTINCT topic FROM podcasts;

-- List the different slots of hosts with at most 700 followers.
SELECT DISTINCT slot FROM hosts WHERE followers <= 700;

-- Sort podcast titles by minutes, shortest first.
SELECT title FROM podcasts ORDER BY minutes ASC;

-- Give the titles of the 2 most played podcasts, most plays first.
SELECT title FROM podcasts ORDER BY plays DESC LIMIT 2;

-- Show each slot with its total followers.
SELECT slot, SUM(followers) FROM hosts GROUP BY slot;

-- Which topics have more than 1 podcast?
SELECT topic FROM podcasts GROUP BY topic HAVING COUNT(*) > 1;

-- Name the hosts who have a nickname.
SELECT name FROM hosts WHERE nickname IS NOT NULL;

-- Find the podcast titles ending in 'Talk'.
SELECT title FROM podcasts WHERE title LIKE '%Talk';

-- List the titles of podcasts of 20 to 45 minutes.
SELECT title FROM podcasts WHERE minutes BETWEEN 20 AND 45;

-- Name the morning hosts with no nickname.
SELECT name FROM hosts WHERE slot = 'morning' AND nickname IS NULL;

-- List the titles of podcasts on music or science.
SELECT title FROM podcasts WHERE topic = 'music' OR topic = 'science';

-- Show each podcast's title and its host's name.
SELECT title, name FROM podcasts JOIN hosts ON host_id = hosts.id;

-- Give the ids of podcasts by hosts in the evening slot.
SELECT podcasts.id FROM podcasts JOIN hosts ON host_id = hosts.id WHERE slot = 'evening';

-- Show host names with podcast titles, including hosts with none.
SELECT name, title FROM hosts LEFT JOIN podcasts ON hosts.id = host_id;

-- List the titles of podcasts with the minimum plays.
SELECT title FROM podcasts WHERE plays = (SELECT MIN(plays) FROM podcasts);

-- Name the hosts who have a podcast.
SELECT name FROM hosts WHERE id IN (SELECT host_id FROM podcasts);

-- List each podcast's id with its host's slot.
SELECT podcasts.id, slot FROM podcasts JOIN hosts ON host_id = hosts.id;
