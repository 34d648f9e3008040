-- Name the plants with a height below 50.
SELECT name FROM plants WHERE height < 50;

-- Give the labels of beds with an area of 15 or more.
SELECT label FROM beds WHERE area >= 15;

-- Show the label and area of beds with clay soil.
SELECT label, area FROM beds WHERE soil = 'clay';

-- How many plants are red?
SELECT COUNT(*) FROM plants WHERE color = 'red';

-- Find the total area of all beds.
SELECT SUM(area) FROM beds;

-- What is the lowest height of a white plant?
SELECT MIN(height) FROM plants WHERE color = 'white';

-- Give the average height of plants in bed 3.
SELECT AVG(height) FROM plants WHERE bed_id = 3;

-- Show the plant colors without repeats.
SELECT DISTINCT color FROM plants;

-- Count the distinct soils of the beds.
SELECT COUNT(DISTINCT soil) FROM beds;

-- List bed labels and areas by descending area.
SELECT label, area FROM beds ORDER BY area DESC;

-- Name the 2 tallest plants, tallest first.
SELECT name FROM plants ORDER BY height DESC LIMIT 2;

-- Show each color with its maximum plant height.
SELECT color, MAX(height) FROM plants GROUP BY color;

-- Which soils have a total area above 35?
SELECT soil FROM beds GROUP BY soil HAVING SUM(area) > 35;

-- Count the plants whose scent is missing.
SELECT COUNT(*) FROM plants WHERE scent IS NULL;

-- List the plant names ending in y.
SELECT name FROM plants WHERE name LIKE '%y';

-- Name the plants with a height between 40 and 70 inclusive.
SELECT name FROM plants WHERE height BETWEEN 40 AND 70;

-- Give the labels of clay beds that have a fence.
SELECT label FROM beds WHERE soil = 'clay' AND fence IS NOT NULL;

-- Name the plants that are purple or have a height of at most 15.
SELECT name FROM plants WHERE color = 'purple' OR height <= 15;

-- Show each plant's id and the label of its bed.
SELECT plants.id, label FROM plants JOIN beds ON bed_id = beds.id;

-- Name the plants growing in loam soil.
SELECT name FROM plants JOIN beds ON bed_id = beds.id WHERE soil = 'loam';

-- Show bed labels with their plant names, keeping empty beds.
SELECT label, name FROM beds LEFT JOIN plants ON beds.id = bed_id;

-- Give the labels of beds with less than the average area.
SELECT label FROM beds WHERE area < (SELECT AVG(area) FROM beds);

-- Give the labels of beds with no plants.
SELECT label FROM beds WHERE id NOT IN (SELECT bed_id FROM plants);

-- Give the ids of plants in beds with an area over 12.
SELECT plants.id FROM plants JOIN beds ON bed_id = beds.id WHERE area > 12;
