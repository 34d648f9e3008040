-- Name the patients aged 65 or older.
SELECT name FROM patients WHERE age >= 65;

-- Name the doctors whose fee is less than 120.
SELECT name FROM doctors WHERE fee < 120;

-- Show the name and city of patients who are not in Oslo.
SELECT name, city FROM patients WHERE city != 'Oslo';

-- How many doctors are in the heart field?
SELECT COUNT(*) FROM doctors WHERE field = 'heart';

-- Give the maximum patient age.
SELECT MAX(age) FROM patients;

-- What is the average age of patients in Bergen?
SELECT AVG(age) FROM patients WHERE city = 'Bergen';

-- Find the smallest fee in the skin field.
SELECT MIN(fee) FROM doctors WHERE field = 'skin';

-- List the distinct cities of the patients.
SELECT DISTINCT city FROM patients;

-- How many different fields do the doctors cover?
SELECT COUNT(DISTINCT field) FROM doctors;

-- List doctor names and fees from highest fee to lowest.
SELECT name, fee FROM doctors ORDER BY fee DESC;

-- Name the 4 youngest patients, youngest first.
SELECT name FROM patients ORDER BY age ASC LIMIT 4;

-- Show each city and its minimum patient age.
SELECT city, MIN(age) FROM patients GROUP BY city;

-- Which cities have at most 2 patients?
SELECT city FROM patients GROUP BY city HAVING COUNT(*) <= 2;

-- Name the doctors who have no pager.
SELECT name FROM doctors WHERE pager IS NULL;

-- Count the patients whose name starts with L.
SELECT COUNT(*) FROM patients WHERE name LIKE 'L%';

-- Name the patients aged 18 to 41.
SELECT name FROM patients WHERE age BETWEEN 18 AND 41;

-- Name the patients over 30 who have an allergy.
SELECT name FROM patients WHERE age > 30 AND allergy IS NOT NULL;

-- Name the patients in Bergen or Molde.
SELECT name FROM patients WHERE city = 'Bergen' OR city = 'Molde';

-- Show each patient's name and their doctor's fee.
SELECT patients.name, fee FROM patients JOIN doctors ON doctor_id = doctors.id;

-- Give the ages of patients whose doctor's field is heart.
SELECT age FROM patients JOIN doctors ON doctor_id = doctors.id WHERE field = 'heart';

-- List doctor names with each patient's age, keeping doctors without patients.
SELECT doctors.name, age FROM doctors LEFT JOIN patients ON doctors.id = doctor_id;

-- Name the patients older than the average age.
SELECT name FROM patients WHERE age > (SELECT AVG(age) FROM patients);

-- Name the doctors with a patient in Oslo.
SELECT name FROM doctors WHERE id IN (SELECT doctor_id FROM patients WHERE city = 'Oslo');

-- Give the ids of patients whose doctor's fee is above 95.
SELECT patients.id FROM patients JOIN doctors ON doctor_id = doctors.id WHERE fee > 95;
